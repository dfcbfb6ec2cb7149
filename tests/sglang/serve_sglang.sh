#!/usr/bin/env bash
# A real SGLang server on a CPU, on loopback only. It becomes this process: stop it by this id.
# usage: serve_sglang.sh PYTHON PORT [more arguments for the server]
set -eu
[ $# -ge 2 ] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
python=$1 port=$2
shift 2

# By default SGLang finds its address through a socket aimed at a public DNS server.
export SGLANG_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo HF_HUB_DISABLE_TELEMETRY=1
export CUDA_VISIBLE_DEVICES= TORCHDYNAMO_DISABLE=1 OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}

exec "$python" "$(dirname "$0")/cpu_server.py" \
  --model-path "${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}" \
  --host 127.0.0.1 --port "$port" --device cpu --attention-backend torch_native --dtype float32 \
  --context-length 1024 --max-total-tokens 4096 --max-running-requests 8 --skip-server-warmup "$@"
