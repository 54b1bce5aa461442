size: {from: 64, to: 512, step: 64}
backbone: {family: mobilenet_v4}
neck: {width: 32, spp: {one_of: [false, true]}}
head: {levels: [8]}
