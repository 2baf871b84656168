return require("results.folder").save
