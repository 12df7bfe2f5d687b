-- Sends prepared HTTP requests in turn and reports one line of JSON.
-- Arguments: a file of requests, each led by a line with its length, and how many a thread may send (0: no limit).

local requests, sent, limit = {}, 0, 0

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for length in file:lines() do
    requests[#requests + 1] = file:read(tonumber(length))
  end
  file:close()
  limit = tonumber(args[2])
end

function request()
  sent = sent + 1
  if sent == limit then
    -- wrk sleeps out its duration even when its threads have stopped, so the parent has to interrupt it.
    wrk.thread:stop()
    io.stdout:write("limit\n")
    io.stdout:flush()
  end
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  io.stdout:write(string.format(
    '{"answered":%d,"refused":%d,"broken":%d,"elapsed_ns":%.0f,"p50_ns":%.0f,"p99_ns":%.0f}\n',
    summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration * 1000, latency:percentile(50) * 1000, latency:percentile(99) * 1000))
end
