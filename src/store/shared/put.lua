-- Compare and set. Returns nil, or the stored row if it is later than the one that was changed.
-- A stored row that is older, or missing, was lost by the server: the caller's copy replaces it.
local record, leases = unpack(KEYS)
local based_on, version, row, keep_ms, is_durable, replica, changed, lapsed = unpack(ARGV)

if tonumber(redis.call('HGET', record, 'version') or 0) > tonumber(based_on) then
  return redis.call('HGET', record, 'row')
end

-- A full server lets a script write once it has removed something. Holds are few and small, and
-- must reach the other replicas even then.
if is_durable == '1' then
  redis.call('HDEL', record, 'row')
end
local saved = redis.pcall('HSET', record, 'version', version, 'row', row)
if type(saved) == 'table' then
  if not saved.err:find('OOM') then
    return saved
  end
  -- The call goes unrecorded. Its replica's lease ends here, so that the call need not wait for that.
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  if tonumber(redis.call('ZSCORE', leases, replica) or 0) > now then
    redis.call('ZREM', leases, replica)
    redis.call('ZADD', leases, string.format('%d', now), replica)
    redis.call('PUBLISH', lapsed, replica)
  end
  return redis.error_reply('OOM the store is full')
end

if keep_ms == '0' then
  redis.call('PERSIST', record)
else
  redis.call('PEXPIRE', record, keep_ms)
end
redis.call('PUBLISH', changed, row)
return false
