# The real Claude Code, Codex and OpenCode, for tests/harnesses.
agents="$TOOLS/agents"
wanted="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5"

command -v npm >/dev/null || apt_install nodejs npm
apt_install tmux ripgrep

if [ "$(cat "$agents/installed" 2>/dev/null)" != "$wanted" ]; then
    mkdir -p "$agents"
    # shellcheck disable=SC2086
    npm install --prefix "$agents" --save-exact --ignore-scripts --no-audit --no-fund $wanted
    # Versions of npm differ on whether they run these. Each puts its native program in place.
    (cd "$agents/node_modules/@anthropic-ai/claude-code" && node install.cjs)
    (cd "$agents/node_modules/opencode-ai" && node postinstall.mjs)
    echo "$wanted" >"$agents/installed"
fi
