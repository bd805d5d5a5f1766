"""The `arraypca` command."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module

from .arguments import parse
from .terminal import say


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = parse(argv)
    warn_once = cache(partial(say, "warning"))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            # Each command imports only what it needs: `backends` works without the extra.
            import_module(f"{__name__}.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        say("error", f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        say("error", str(error) or "Out of memory. Keep fewer components with -k, or choose fewer --columns.")
    except (ValueError, TypeError, ImportError, RuntimeError, ArithmeticError) as error:
        say("error", str(error))
    else:
        return 0
    return 1
