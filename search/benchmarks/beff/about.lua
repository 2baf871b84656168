-- The effective bandwidth and latency of messages.

---@type About
return { title = "b_eff", order = 70, aliases = { "b_eff" }, headline = "b_eff" }
