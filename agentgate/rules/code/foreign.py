"""Names that belong to a language or to everyday tools, and so are no claim about the sources."""

import builtins
import keyword
import sys


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_JAVASCRIPT = _names(
    """AbortController AbortSignal Array ArrayBuffer BigInt Blob Boolean Buffer DataView Date Error EventEmitter
    EventTarget FormData Function Infinity Intl JSON Map Math NaN Number Object Promise Proxy Reflect RegExp Set String
    Symbol TextDecoder TextEncoder URL URLSearchParams Uint8Array WeakMap WeakSet clearInterval clearTimeout console
    decodeURIComponent document encodeURIComponent exports fetch globalThis module navigator null parseFloat parseInt
    process queueMicrotask require setImmediate setInterval setTimeout structuredClone undefined window toString toJSON
    valueOf hasOwnProperty forEach then catch finally prototype __proto__ __dirname __filename true false this string
    number boolean void node_modules Partial Readonly Awaited ReturnType
    NODE_ENV NODE_OPTIONS child_process worker_threads async_hooks fs https net tls
    util randomUUID randomBytes readFile readFileSync writeFile writeFileSync createReadStream createWriteStream
    nextTick"""
)
_GO = _names("fmt errors strings strconv nil")
_SYSTEM = _names(
    "PATH HOME PYTHONPATH TZ LANG SIGTERM SIGINT SIGKILL SIGHUP SIGQUIT SIGUSR1 SIGUSR2 stdout stderr stdin"
)
BUILT_IN = frozenset({*dir(builtins), *keyword.kwlist, *_JAVASCRIPT, *_GO, *_SYSTEM})
STANDARD_MODULES = sys.stdlib_module_names
TOOLS = _names(
    """apt brew cargo curl docker git go grep helm journalctl kubectl make mypy nginx node npm npx pip pnpm poetry ps
    pytest python ruff ssh systemctl systemd tsc uv wget yarn"""
)
"""Programs whose flags a sentence may well give beside the source's own."""
PLAIN_TYPES = _names("str int float bytes string number bigint symbol object ABC Generic Protocol TypedDict NamedTuple")
COMMON_MEMBERS = frozenset({*dir(str), *dir(list), *dir(dict), *dir(Exception)}) | _names(
    """on once off emit addListener removeListener removeAllListeners listeners listenerCount setMaxListeners length
    map filter find forEach push slice includes some every reduce then catch finally toString message stack name bind
    call apply constructor value pipe write end destroy"""
)
"""What strings, lists, errors, promises and emitters have, without the sources saying so."""
