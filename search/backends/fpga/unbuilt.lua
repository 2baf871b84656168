-- What can be said without a bitstream: the model's best design whose source passes its check.
local failure = require("support.failure")
local fpga_rows = require("search.backends.fpga.rows")
local give_up = require("search.engine.give_up")
local host = require("host")
local tables = require("support.tables")

--- Checks designs in turn until `finish`, or longer while none has passed.
---@param trials FpgaTrials
---@param predictions FpgaPrediction[] best first
---@param finish number
---@return {prediction: FpgaPrediction, check: table?}[] that passed, else the one that was cut
local function check_all(trials, predictions, finish)
  local session, name, passed = trials.session, trials.design.name, {}
  for _, prediction in ipairs(predictions) do
    local result = trials:check(prediction, passed[1] and finish or session.last_chance)
    if result.status == "ok" then
      passed[#passed + 1] = { prediction = prediction, check = result.details }
    elseif result.status == "cut" and passed[1] then
      break
    elseif host.interrupted() then
      failure.interrupted("interrupted")
    elseif result.status == "cut" then
      session.store:note("%s is not checked: the time ran out; give a larger --budget", name)
      return { { prediction = prediction } }
    end
  end
  return passed[1] and passed or give_up(session, name)
end

---@param trials FpgaTrials
---@param predictions FpgaPrediction[] best first
---@param finish number
---@return Row row which is predicted
---@return FpgaPrediction winner
return function(trials, predictions, finish)
  local passed = { { prediction = predictions[1] } }
  if trials.cards.checker then
    passed = check_all(trials, predictions, finish)
  else
    trials.session.store:note("%s is not checked: %s", trials.design.name, trials.cards.cause)
  end
  local designs = tables.map(passed, function(entry)
    local config, value = entry.prediction.config, entry.prediction.value
    return { config = config, predicted = value, resources = entry.prediction.resources }
  end)
  local fields = passed[1].check and { check = passed[1].check, designs = designs } or {}
  return fpga_rows.predicted(trials, passed[1].prediction, fields), passed[1].prediction
end
