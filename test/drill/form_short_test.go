//go:build linux && !drills

package drill

const fullForm = false
