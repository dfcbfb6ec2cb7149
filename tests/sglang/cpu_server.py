"""SGLang's server without its compiled kernels, for tests. `serve_sglang.sh` starts it.

SGLang's own plain torch does all of the model's work. Each of its processes imports this file.
"""

import sys

from sglang.srt.layers.rotary_embedding import base

# Otherwise this one layer asks for a kernel of vLLM's.
base._is_cpu = True

if __name__ == "__main__":
    from sglang.launch_server import run_server
    from sglang.srt.plugins import load_plugins
    from sglang.srt.server_args import prepare_server_args

    load_plugins()
    run_server(prepare_server_args(sys.argv[1:]))
