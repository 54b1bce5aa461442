size: {from: 96, to: 192, step: 32}
backbone: {family: mobilenet_v4, stages: [{depth: 1, width: 16}, {depth: 1, width: 16}]}
neck: {width: {one_of: [8, 16]}, spp: {one_of: [false, true]}}
head: {levels: [8], width: 16, decoupled: {one_of: [false, true]}}
