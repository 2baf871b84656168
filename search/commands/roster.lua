-- Decides which nodes take part in a tune or a run, and keeps the journal's record of them.
return require("search.engine.roster")
