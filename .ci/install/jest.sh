# jest, for the test of a pasted block on a real JavaScript project.
command -v npm >/dev/null || apt_install nodejs npm
if ! grep -qs '"version": "29.7.0"' "$TOOLS/jest/node_modules/jest/package.json"; then
    mkdir -p "$TOOLS/jest"
    npm install --prefix "$TOOLS/jest" --no-audit --no-fund --silent jest@29.7.0
fi
