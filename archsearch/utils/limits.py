"""Size limits on user input. docs/data.md states the same values."""

MAX_IMAGE_PIXELS = 80_000_000
MAX_TILES = 5_000  # of one image
MAX_BOXES_PER_IMAGE = 10_000
MAX_CLASSES = 2_000
MAX_YAML_BYTES = 1_000_000
MAX_YAML_VALUES = 200_000  # with every alias expanded
MAX_LABEL_BYTES = 20_000_000  # the label file of one image
MAX_LIST_BYTES = 1_000_000_000  # a COCO file, or a list of image paths
MAX_MODEL_BYTES = 1_000_000_000
MAX_INPUT_SIDE = 4096  # pixels
MAX_CHANNELS = 2048
MAX_DEPTH = 16
MAX_ANCHORS = 9  # per anchor point
MAX_SAMPLES = 100_000
MAX_NETWORK_LAYERS = 2000  # of an imported detector
