-- The FMA peak of all nodes together, which no rate of HPL on CPUs can exceed.
local ceiling = require("search.benchmarks.ceiling")

local peak = {}

--- The goal whose peak counts.
peak.WHOLE_NODE = { type = "double", mode = "node" }

--- In GFLOP/s. It is nil while the peak of some kind of node has not been timed.
---@param session Session
---@return number?
function peak.of_all_nodes(session)
  local total = 0
  for _, kind in ipairs(session:kinds()) do
    local own = kind.store:peak(peak.WHOLE_NODE)
    if not own then
      return nil
    end
    total = total + own * #session.platform.cluster:of_kind(kind.platform.kind)
  end
  return total
end

--- The failure that an impossible rate amounts to. A binary that runs on GPUs has no ceiling.
---@param session Session
---@param rate number
---@param deadline number
---@return Measurement?
function peak.exceeded(session, rate, deadline)
  if session.request.gpus then
    return nil
  end
  local kinds, share = session:kinds(), 1 / #session.platform.cluster.nodes
  for _, kind in ipairs(kinds[2] and kinds or {}) do
    ceiling.exceeded(kind, peak.WHOLE_NODE, nil, deadline)
  end
  local total = kinds[2] and peak.of_all_nodes(session)
  share = total and session.store:peak(peak.WHOLE_NODE) / total or share
  local failed = ceiling.exceeded(session, peak.WHOLE_NODE, share * rate, deadline)
  if failed and share < 1 then
    failed.log = ("for one of the %d nodes, %s"):format(#session.platform.cluster.nodes, failed.log)
  end
  return failed
end

return peak
