return require("search.engine.rows").with_energy
