package tx

import (
	"reflect"
	"testing"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func TestWhatWalletsWriteIsRead(t *testing.T) {
	read := func(more string) (any, error) {
		const address = `"0x1111111111111111111111111111111111111111"`
		d, err := ParseDraft([]byte(`{"from":` + address + `,"to":` + address + `,"chainId":1,"nonce":0,"gas":9,"maxFeePerGas":2` + more + `}`))
		if err != nil {
			return nil, err
		}
		t, err := d.Transaction()
		if err != nil {
			return nil, err
		}
		return t.Unsigned(), nil
	}
	want := must.Get(read(""))
	for _, more := range []string{
		`,"accessList":[ ]`, `,"accessList":null,"authorizationList":[]`, `,"data":null,"value":null,"gasPrice":null`,
		`,"type":"eip1559"`, `,"type":null`, `,"data":"0x","input":"0x"`, `,"gasLimit":"0x9"`,
	} {
		if got, err := read(more); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v", more, err)
		}
	}
	for more, why := range map[string]string{
		`,"accessList":[{}]`: "not empty", `,"type":"legacy"`: "its type is 0", `,"type":"eip4844"`: "type",
		`,"data":"0x01","input":"0x02"`: "differ", `,"gasLimit":8`: "differ", `,"gas":null`: "duplicate",
	} {
		_, err := read(more)
		must.Fail(t, err, why)
	}
}

func TestAMovementMayBeAddedToAPreparedFile(t *testing.T) {
	r, _, err := Parse(vectors.Read(t, vectors.Outside(t, "faults/fee-token-transfer.json")))
	must.Do(t, err)
	must.Contain(t, must.Get(r.Review())[3], "expecting 990 to 1000 units")
}
