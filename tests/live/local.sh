#!/usr/bin/env bash
# Runs tests/live through every adapter against llama.cpp on loopback, then stops the server.
#
# Usage: tests/live/local.sh [PYTEST_OPTION...]
# Needs micromamba. The first run installs llama.cpp from conda-forge and downloads SmolLM2-360M-Instruct.
#   PYTHON                  a Python with the project's test dependencies (default: python3)
#   AGENTGATE_LIVE_CACHE    where the downloads are kept (default: ~/.cache/agentgate-live)
#   AGENTGATE_LIVE_THREADS  the server's threads (default: 1)
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
cache=${AGENTGATE_LIVE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/agentgate-live}
build=9222
llama=$cache/llama-$build
weights=$cache/SmolLM2-360M-Instruct-Q8_0.gguf
mkdir -p "$cache"

if [ ! -x "$llama/bin/llama-server" ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba: it fetches llama.cpp from conda-forge." >&2; exit 2; }
  micromamba create -y -q -p "$llama" -c conda-forge "llama.cpp=$build=cpu*"
fi
if [ ! -f "$weights" ]; then
  "$python" -m venv "$cache/converter"
  "$cache/converter/bin/pip" install -q gguf numpy huggingface_hub
  "$cache/converter/bin/python" "$here/local_model/convert.py" "$cache" --size 360M
fi

port=$("$python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
url=http://127.0.0.1:$port
threads=${AGENTGATE_LIVE_THREADS:-1}
# The model's own chat template leaves tools out of the prompt.
serve=("$llama/bin/llama-server" --model "$weights" --alias local --host 127.0.0.1
  --threads "$threads" --threads-batch "$threads" --parallel 1 --ctx-size 8192 --temp 0 --seed 1
  --offline --no-webui --jinja --chat-template-file "$here/local_model/chatml_tools.jinja")
"${serve[@]}" --port "$port" >"$cache/server.log" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null || true; wait "$server" 2>/dev/null || true' EXIT

# The tests find the server as a user's program would, and no real key goes along.
unset ANTHROPIC_AUTH_TOKEN ANTHROPIC_PROFILE
export ANTHROPIC_BASE_URL=$url OPENAI_BASE_URL=$url/v1 ANTHROPIC_API_KEY=local OPENAI_API_KEY=local
export OLLAMA_BASE_URL=$url/v1 OLLAMA_API_KEY=local  # for the pydantic-ai adapter
export no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
export AGENTGATE_LIVE=1 AGENTGATE_LIVE_MODELS="anthropic:local openai:local openai-chat:local ollama:local"
export AGENTGATE_LIVE_SMALL=1
# One test starts a second server, and stops it in mid-run.
AGENTGATE_LIVE_SERVER=$(printf '%s\n' "${serve[@]}")
export AGENTGATE_LIVE_SERVER

until "$python" -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1], timeout=5)' "$url/health" 2>/dev/null; do
  if ! kill -0 "$server" 2>/dev/null || [ "$((tries = ${tries:-0} + 1))" -gt 120 ]; then
    echo "llama-server did not start. See $cache/server.log." >&2
    exit 3
  fi
  sleep 1
done

"$python" -m pytest "$here" "$@"
