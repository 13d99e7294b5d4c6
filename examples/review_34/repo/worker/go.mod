module example.org/shop/worker

go 1.23

require example.org/lib/backoff v1.4.2
