// Package drill holds the gateway to its promises under faults. Each test
// drives the real binary against real brokers, breaks something, and has the
// history of every request, status and delivery checked.
//
//	go test -race ./test/drill    # short forms
//	make drills                   # full forms, on each supported RabbitMQ
//
// The drills need Linux. Those that cut the power, fill a disk or fail a system
// call also need root, loop devices, mkfs.ext4 and strace. The full forms also
// need HAProxy, for the drill with several replicas.
package drill
