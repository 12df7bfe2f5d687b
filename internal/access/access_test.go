package access

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var key, keyHash = NewKey()

func withRate(t *testing.T, rate float64, previous *Callers) *Callers {
	t.Helper()
	callers, err := New(Options{Grants: []Grant{{Name: "alice", KeySHA256: []string{keyHash}, Rate: rate}}}, previous)
	if err != nil {
		t.Fatal(err)
	}
	return callers
}

func TestSpend(t *testing.T) {
	type step struct {
		after    time.Duration
		messages int
		wait     time.Duration
	}
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		rate  float64
		steps []step
	}{
		"no rate":                        {0, []step{{0, 1e6, 0}, {0, 1e6, 0}}},
		"a second's worth at once":       {10, []step{{0, 10, 0}, {0, 1, 100 * ms}, {100 * ms, 1, 0}}},
		"a refusal costs nothing":        {10, []step{{0, 6, 0}, {0, 6, 200 * ms}, {0, 4, 0}}},
		"idle time is not saved up":      {10, []step{{time.Hour, 10, 0}, {0, 5, 500 * ms}}},
		"a large batch is paid off":      {10, []step{{0, 35, 0}, {0, 1, 2600 * ms}, {2601 * ms, 1, 0}}},
		"a large batch needs all of it":  {10, []step{{0, 1, 0}, {0, 35, 100 * ms}, {100 * ms, 35, 0}}},
		"less than one message a second": {0.5, []step{{0, 1, 0}, {time.Second, 1, time.Second}, {time.Second, 1, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				caller := withRate(t, c.rate, nil).ByKey(key)
				for i, s := range c.steps {
					time.Sleep(s.after)
					wait := caller.Spend(s.messages).Round(ms)
					if wait == 0 {
						caller.SpendRest(s.messages)
					}
					if wait != s.wait {
						t.Errorf("step %d: Spend(%d) = %v, want %v", i, s.messages, wait, s.wait)
					}
				}
			})
		})
	}
}

func TestALargeBatchThatIsNotStoredCostsOneSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		caller := withRate(t, 10, nil).ByKey(key)
		caller.Spend(1000)
		if wait := caller.Spend(10); wait != time.Second {
			t.Errorf("the wait is %v, want 1s", wait)
		}
	})
}

func TestAReloadRefillsOnlyAChangedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := withRate(t, 10, nil)
		first.ByKey(key).Spend(10)
		if withRate(t, 10, first).ByKey(key).Spend(1) == 0 {
			t.Error("the same rate was refilled")
		}
		if wait := withRate(t, 20, first).ByKey(key).Spend(20); wait != 0 {
			t.Errorf("a new rate began with a wait of %v", wait)
		}
	})
}

func TestNewRefusesBadGrants(t *testing.T) {
	const hashOfNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	_, otherHash := NewKey()
	for why, grant := range map[string]Grant{
		"a name must be":     {Name: "bob:", KeySHA256: []string{otherHash}},
		"has this name":      {Name: "alice", KeySHA256: []string{otherHash}},
		"is missing":         {Name: "bob"},
		"and not the key":    {Name: "bob", KeySHA256: []string{key}},
		"of an empty key":    {Name: "bob", KeySHA256: []string{hashOfNothing}},
		"listed twice":       {Name: "bob", KeySHA256: []string{strings.ToUpper(keyHash)}},
		"must be a positive": {Name: "bob", KeySHA256: []string{otherHash}, Rate: -1},
		"messages a second":  {Name: "bob", KeySHA256: []string{otherHash}, Rate: math.NaN()},
	} {
		_, err := New(Options{Grants: []Grant{{Name: "alice", KeySHA256: []string{keyHash}}, grant}}, nil)
		if err == nil || !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), key) {
			t.Errorf("%+v gave the error %v, want %q without the key", grant, err, why)
		}
	}
}
