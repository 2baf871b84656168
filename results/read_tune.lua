return require("results.folder").read_journal
