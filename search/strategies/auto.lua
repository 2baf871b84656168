-- Chooses a strategy.
return require("search.strategies.descent")
