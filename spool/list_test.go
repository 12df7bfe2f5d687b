package spool

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"spoolgate/internal/message"
)

func TestDeadLettersAreReadInTheOrderThatTheyDied(t *testing.T) {
	const blocks, deaths = keptBlocks + 50, 3000
	s := open(t, testOptions(t.TempDir()))
	drafts := make([]*draftMessage, blocks*blockRows)
	for i := range drafts {
		name := strconv.Itoa(i)
		drafts[i] = to(name, nil)
		drafts[i].Headers = message.Table{{Name: "own", Value: message.String(name)}}
	}
	ids := accept(t, s, drafts...)
	var died []message.ID
	must(t, s.do(func(tx *txn) {
		for _, i := range rand.Perm(len(ids))[:deaths] {
			died = append(died, ids[i])
			tx.finish(ids[i].Sequence(), tx.edit(ids[i].Sequence()), failed, message.Reason{Code: message.Expired})
		}
	}))

	if !slices.Equal(listAll(t, deadNow(s)), died) {
		t.Error("the list is not in that order")
	}
	var checked []message.ID
	_, err := s.RunBulk(t.Context(), Bulk{
		Action: BulkReplay, DryRun: true, Match: func(*message.Status) bool { return true },
		Check: func(st *message.Status, headers func() message.Table) error {
			if own := headers().Get("own"); own != message.String(st.RoutingKey) || st.Reason.Code != message.Expired {
				t.Errorf("%+v has the header of %v", st, own)
			}
			checked = append(checked, st.ID)
			return nil
		},
	})
	if err != nil || !slices.Equal(checked, died) {
		t.Errorf("a bulk action checked %d of %d, or in another order (%v)", len(checked), deaths, err)
	}
}
