std = "lua54"
max_line_length = 100
files["tests"] = { std = "+busted" }
files["examples"] = { read_globals = { "here", "powers", "range" } }
-- Declarations for the language server, whose functions have no bodies.
files["**/*.meta.lua"] = { unused_args = false }
