"""The `arraypca` command."""

import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module

from .arguments import parse
from .process import Terminated, abandon, prepare_streams, require_output, signals_as_exceptions
from .stderr import say


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(argv)
    if arguments.command == "run":  # The streams, signals, warnings and errors are the program's own.
        import_module(f"{__name__}.run").run(arguments)
        return 0
    prepare_streams()
    warn_once = cache(partial(say, "warning"))
    try:
        require_output()
        with signals_as_exceptions(), warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            # Each command imports only what it needs: `backends` works without the extra.
            import_module(f"{__name__}.{arguments.command}").run(arguments)
    except BrokenPipeError:
        # The reader has seen enough, as `head` does.
        abandon(sys.stdout)
        return 141
    except KeyboardInterrupt:
        return 130
    except Terminated as request:
        (number,) = request.args
        say("error", f"Stopped by {number.name}. No file was left half written.")
        return 128 + int(number)
    except OSError as error:
        _flush_or_abandon_output()
        say("error", f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        say("error", str(error) or "Out of memory. Keep fewer components with -k, or choose fewer --columns.")
    except (ValueError, TypeError, ImportError, RuntimeError, ArithmeticError) as error:
        say("error", " ".join([str(error), *getattr(error, "__notes__", ())]))
    else:
        return 0
    return 1


def _flush_or_abandon_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        abandon(sys.stdout)
