"""Work that several analyses of one result share, done once."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

F = TypeVar("F", bound=Callable[..., Any])

_REMEMBERED = 8


def remembered(function: F) -> F:
    """Keep a function's last few answers for as long as its first argument lives."""
    kept: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()
    lock = Lock()

    @wraps(function)
    def wrapper(owner: Any, *arguments: Hashable) -> Any:
        with lock:  # so that threads wait for one answer instead of each working it out
            answers = kept.setdefault(owner, {})
            if arguments not in answers:
                if len(answers) >= _REMEMBERED:
                    answers.clear()
                answers[arguments] = function(owner, *arguments)
            return answers[arguments]

    return cast(F, wrapper)
