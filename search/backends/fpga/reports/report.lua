return require("search.backends.fpga.vendor_reports.reader")
