"""The root exception and its subclasses."""


class ArchsearchError(Exception):
    """Base class of every exception that archsearch raises intentionally."""


class InputError(ArchsearchError):
    """Invalid user input. The message names the file, the key or line, the value and the remedy."""


class WeightsUnavailableError(InputError):
    """Pretrained weights are not on disk and cannot be downloaded."""


class TrainingError(ArchsearchError):
    """Training failed to produce a usable model."""


class DeviceMemoryError(TrainingError):
    """The training device has too little memory for one image. Its argument is the device's name."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is out of memory even at batch size 1; "
            "stop other processes that use the device, or choose a smaller input size"
        )


class SearchError(ArchsearchError):
    """Trials cannot be evaluated or stored."""


class ExportError(ArchsearchError):
    """An exported model's output differs from that of the source model."""


class DeviceUnavailableError(InputError):
    """A device is unreachable, or its runtime is not installed."""


class DeviceError(ArchsearchError):
    """A device timed out or reported a failure."""


class EngineBuildError(DeviceError):
    """A runtime cannot build or run a particular network."""
