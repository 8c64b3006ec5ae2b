"""Where variables live and steps run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from . import _native
from ._checked import checked

if TYPE_CHECKING:
    from ._function import Function


@contextmanager
def scope_of(handle: _native.Strategy | None) -> Iterator[None]:
    scope = _native.Scope()
    if handle is not None:
        scope.open(handle)
    try:
        yield
    finally:
        scope.close()


@checked
class Strategy:
    """Devices, and the replicas that share each batch. A program gives the same numbers on any.

    Args:
        name: "cpu", "cpu:N" for N replicas in this process, "mpi" for one on each rank, "gpu" or
            "tpu" with or without ":N", "mpi:gpu" or "mpi:tpu" for those of all ranks, "xla-cpu:N",
            or "auto" for the best that there is. Devices that are not there are an error.
        threads: Of the CPU engine. 0 is one for each core that the process may use.
        precision: "f32", "tf32", "bf16", or "auto" for bf16 where the hardware has it.
        exact: Makes the CPU engine give the same bits on any number of threads, replicas and ranks.
        debug_nans: Makes a step that gives NaN fail at the first op that did. It is slow.
        deterministic: Makes a GPU give the same bits in every rerun, as other devices always do.
        visible_devices: The GPUs that may be used, counted from 0; by default all.
        memory_fraction: The most of each GPU's memory that may be used.
        preallocate: Whether all of that is taken at the start.

    Example:
        with lockstep.Strategy("cpu:8").scope():
            model = lockstep.Sequential([lockstep.Input((4,)), lockstep.layers.Dense(3)])
    """

    def __init__(
        self,
        name: str = "cpu",
        *,
        threads: int = 0,
        precision: str = "f32",
        exact: bool = False,
        debug_nans: bool = False,
        deterministic: bool = False,
        visible_devices: Sequence[int] = (),
        memory_fraction: float = 0.75,
        preallocate: bool = True,
    ) -> None:
        of_gpus = deterministic, visible_devices, memory_fraction, preallocate
        self._handle = _native.Strategy(name, threads, precision, debug_nans, exact, *of_gpus)

    @classmethod
    def _of(cls, handle: _native.Strategy) -> "Strategy":
        made = cls.__new__(cls)
        made._handle = handle
        return made

    @staticmethod
    def available() -> dict[str, str]:
        """The kinds of strategy that this machine has, each with its devices."""
        return {name: text for name, (has, text) in _native.find_strategies().items() if has}

    @property
    def name(self) -> str:
        """For "auto", what it chose."""
        return self._handle.name

    @property
    def replicas(self) -> int:
        """Over all processes. Nothing needs to be scaled by it."""
        return self._handle.replicas

    num_replicas_in_sync = replicas

    @property
    def precision(self) -> str:
        """What it computes in, which is never "auto"."""
        return self._handle.precision

    @property
    def is_exact(self) -> bool:
        """Whether it was made with `exact`."""
        return self._handle.is_exact

    @property
    def is_chief(self) -> bool:
        """True in one process alone: the one that should print, and write files of your own."""
        return self._handle.is_chief

    @contextmanager
    def scope(self) -> Iterator["Strategy"]:
        """Models and variables that are made in the `with` block live on this strategy."""
        with scope_of(self._handle):
            yield self

    def function(self, body: Callable[..., Any]) -> "Function":
        """As `lockstep.function`, for a step that runs on this strategy."""
        from ._function import Function

        return Function(body, self._handle)

    def run(
        self, step: "Function", args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        """Calls a traced function in this scope. Its results are those of the whole batch."""
        from ._function import Function

        with self.scope():
            return (step if isinstance(step, Function) else Function(step))(*args, **kwargs or {})

    def __repr__(self) -> str:
        return f"Strategy({self.name!r})"
