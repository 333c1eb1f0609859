"""Plain swift YAML, one file per model, and the plugins that swift loads. A package so that wheels carry it."""
