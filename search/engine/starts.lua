return require("search.engine.rows").starts
