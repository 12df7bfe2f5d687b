-- Sends prepared HTTP requests in turn and reports one line of JSON.
-- Arguments: a file of requests, each led by a line with its length; how many a thread may send (0: no limit);
-- and a text of 16 bytes that each sending replaces with random digits.

local requests, sent, limit = {}, 0, 0

local function split(text, separator)
  local parts, from = {}, 1
  while true do
    local first, last = text:find(separator, from, true)
    parts[#parts + 1] = text:sub(from, (first or 0) - 1)
    if not first then return parts end
    from = last + 1
  end
end

local function seed()
  local source, number = assert(io.open("/dev/urandom", "rb")), 0
  for _ = 1, 6 do number = number * 256 + source:read(1):byte() end
  source:close()
  math.randomseed(number)
end

function init(args)
  seed()
  local file = assert(io.open(args[1], "rb"))
  for length in file:lines() do
    requests[#requests + 1] = split(file:read(tonumber(length)), args[3])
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
  local parts = requests[sent % #requests + 1]
  if #parts == 1 then return parts[1] end
  return table.concat(parts, string.format("%08x%08x", math.random(0, 0x7fffffff), math.random(0, 0x7fffffff)))
end

function done(summary, latency)
  local errors = summary.errors
  io.stdout:write(string.format(
    '{"answered":%d,"refused":%d,"broken":%d,"elapsed_ns":%.0f,"p50_ns":%.0f,"p99_ns":%.0f}\n',
    summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration * 1000, latency:percentile(50) * 1000, latency:percentile(99) * 1000))
end
