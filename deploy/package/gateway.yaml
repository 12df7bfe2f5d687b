# `gateway serve --help` lists every setting, and `gateway config check` tests this file.
listen: 127.0.0.1:8080
amqp:
  urls: ["amqp://guest:guest@127.0.0.1:5672/"]
spool:
  dir: /var/lib/spoolgate
