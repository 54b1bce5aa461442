size: 96x128
backbone: {family: mobilenet_v4, stages: [{depth: 1, width: 16}, {depth: 1, width: 16}]}
neck: {width: {one_of: [16, 24]}, spp: {one_of: [false, true]}, convolution: {one_of: [dense, ghost]}}
head: {levels: [8], width: 16}
