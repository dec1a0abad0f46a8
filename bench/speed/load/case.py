"""What a case of the load benchmark is."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness import Json

from .users import Heavy

Load = Callable[[], object]


@dataclass(frozen=True)
class Case:
    """`work` has a place for `size`, which is what ten times the load multiplies."""

    work: str
    size: int
    # Readies a load of a given size, and returns the function that sends it.
    prepare: Callable[[Heavy, int], Load]
    # A case with a quota is about disk.
    quota: int | None = None
    # Whether it is sent again, if it ends too soon for the second user to be timed.
    repeats: bool = True
    second_model: str = "talks"
    settings: Json = field(default_factory=dict)
