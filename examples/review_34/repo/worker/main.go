package main

import (
	"flag"
	"fmt"

	"example.org/lib/backoff"
)

func DispatchShipments(batchSize int) {
	backoff.Retry(func() { fmt.Println("dispatching", batchSize) })
}

func main() {
	batchSize := flag.Int("batch-size", 50, "shipments in one batch")
	flag.Parse()
	DispatchShipments(*batchSize)
}
