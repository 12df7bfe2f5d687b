// Package access says who a caller is and what it may do.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"golang.org/x/time/rate"
)

// Grant is a caller as the configuration states it.
type Grant struct {
	Name      string
	KeySHA256 []string
	Admin     bool
	// Publish allows any destination if nil, and none if empty.
	Publish       []Rule
	Rate          float64
	MaxSpoolBytes int64
}

// Caller is who a request is from. An anonymous one has no name.
type Caller struct {
	Name  string
	Admin bool
	// Share is the most that it may keep in the spool, or zero for no limit.
	Share int64
	// Half limits it to half of the spool instead.
	Half bool

	rules   []Rule
	limiter *rate.Limiter // nil without a rate
}

// Options are the settings that decide who is let in.
type Options struct {
	Grants         []Grant
	AllowAnonymous bool
}

// Callers is never changed; a reload makes another.
type Callers struct {
	byKey     map[[sha256.Size]byte]*Caller
	byName    map[string]*Caller
	anonymous *Caller // nil if a key is needed
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// CheckName says why a name cannot be a caller's.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return errors.New("a name must be 1 to 64 letters, digits and . _ @ -")
	}
	return nil
}

// New checks the grants. Callers keep the rate limiters that they have in
// previous, if that is not nil, so that a reload does not refill them.
func New(options Options, previous *Callers) (*Callers, error) {
	cs := &Callers{byKey: map[[sha256.Size]byte]*Caller{}, byName: map[string]*Caller{}}
	count := len(options.Grants)
	if options.AllowAnonymous || count == 0 {
		cs.anonymous = &Caller{Admin: !options.AllowAnonymous}
		count++
	}
	for i, grant := range options.Grants {
		c := &Caller{Name: grant.Name, Admin: grant.Admin, Share: grant.MaxSpoolBytes, rules: grant.Publish}
		c.Half = c.Share == 0 && count > 1
		if grant.Rate > 0 {
			c.limiter = previous.limiterFor(grant)
		}
		if err := cs.add(c, grant); err != nil {
			return nil, fmt.Errorf("caller %d (%q): %w", i+1, grant.Name, err)
		}
	}
	return cs, nil
}

func (cs *Callers) add(c *Caller, grant Grant) error {
	switch err := CheckName(c.Name); {
	case err != nil:
		return err
	case cs.byName[c.Name] != nil:
		return errors.New("another caller has this name")
	case len(grant.KeySHA256) == 0:
		return errors.New("key_sha256 is missing; `gateway keygen` makes a key and its hash")
	case grant.Rate < 0 || math.IsNaN(grant.Rate) || grant.Rate > math.MaxInt32:
		return errors.New("rate must be a positive number of messages a second")
	}
	cs.byName[c.Name] = c
	for i, text := range grant.KeySHA256 {
		// The text is not quoted, in case it is the key itself.
		hash, err := hex.DecodeString(text)
		switch {
		case err != nil || len(hash) != sha256.Size:
			return fmt.Errorf("key_sha256 %d must be 64 hex digits: the SHA-256 of the key, and not the key", i+1)
		case [sha256.Size]byte(hash) == sha256.Sum256(nil):
			return fmt.Errorf("key_sha256 %d is the hash of an empty key", i+1)
		case cs.byKey[[sha256.Size]byte(hash)] != nil:
			return fmt.Errorf("key_sha256 %d is listed twice", i+1)
		}
		cs.byKey[[sha256.Size]byte(hash)] = c
	}
	return nil
}

func (cs *Callers) limiterFor(grant Grant) *rate.Limiter {
	if cs != nil {
		if old := cs.byName[grant.Name]; old != nil && old.limiter != nil && old.limiter.Limit() == rate.Limit(grant.Rate) {
			return old.limiter
		}
	}
	return rate.NewLimiter(rate.Limit(grant.Rate), int(math.Ceil(grant.Rate)))
}

// Keyless reports whether no caller has a key, so that credentials mean nothing.
func (cs *Callers) Keyless() bool { return len(cs.byKey) == 0 }

// Anonymous returns the caller of a request without a key, or nil if it needs one.
func (cs *Callers) Anonymous() *Caller { return cs.anonymous }

// ByKey returns nil for a key that is nobody's. Only its hash is compared, so
// the time taken says nothing of any key.
func (cs *Callers) ByKey(key string) *Caller { return cs.byKey[sha256.Sum256([]byte(key))] }

// Sees reports whether c may read and change a message of the named caller.
func (c *Caller) Sees(owner string) bool { return c.Admin || c.Name == owner }

// Spend counts messages against the caller's rate, or says how long to wait. A
// batch that is more than a second's worth passes on a full allowance.
func (c *Caller) Spend(messages int) (wait time.Duration) {
	if c.limiter == nil {
		return 0
	}
	now, burst := time.Now(), c.limiter.Burst()
	if first := min(messages, burst); !c.limiter.AllowN(now, first) {
		lacking := float64(first) - c.limiter.TokensAt(now)
		return max(time.Duration(lacking/float64(c.limiter.Limit())*float64(time.Second)), time.Millisecond)
	}
	return 0
}

// SpendRest counts what Spend left out of such a batch, once it is stored. The
// caller then waits until that is paid off.
func (c *Caller) SpendRest(messages int) {
	if c.limiter == nil {
		return
	}
	burst := c.limiter.Burst()
	for rest := messages - burst; rest > 0; rest -= burst {
		c.limiter.ReserveN(time.Now(), min(rest, burst))
	}
}

// NewKey returns a random key, and the hash that the configuration holds.
func NewKey() (key, hash string) {
	key = "sg_" + rand.Text()
	sum := sha256.Sum256([]byte(key))
	return key, hex.EncodeToString(sum[:])
}
