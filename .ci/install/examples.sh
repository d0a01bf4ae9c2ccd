# The autoresearch example runs its script through uv.
if ! command -v uv >/dev/null && [ ! -x "$TOOLS/uv/bin/uv" ]; then
    python3 -m venv "$TOOLS/uv"
    "$TOOLS/uv/bin/pip" install --quiet uv==0.13.15
fi
