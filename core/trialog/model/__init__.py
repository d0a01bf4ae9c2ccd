"""Plain data and pure functions: configuration, state, the fold and the plugin roles."""
