return require("results.format.screen_figures")
