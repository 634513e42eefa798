package governance

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

const fullCall = `{"amount":5,"approval":"a","args_hash":"b","can_prompt":true,"clock_behind":false,"counterparty":"c,}",` +
	`"decision":"allow","fault":"f","floor":"R1_DRAFT","grant":"g","holds_secret":true,"host":"h","label":"medical","path":"é",` +
	`"prompt":true,"provenance":"p","reason":"granted","risk":"R4_MONEY","sender":"s","sensitivity":"secret","session":"","tool":"pay"}`

func TestTheUsualEntryTakesTheShortWay(t *testing.T) {
	call := new(Call)
	decoded := call.decodePlain(canon.Value(fullCall))
	if !decoded || call.Amount != 5 || call.Counterparty != "c,}" || call.Sensitivity != identity.Secret {
		t.Fatalf("%+v", call)
	}
}

func FuzzTheShortWayAgreesWithTheDecoder(f *testing.F) {
	for _, seed := range []string{
		fullCall, `{}`, `[]`, `{"tool":"a\"b"}`, `{"tool":null}`, `{"tool":1}`,
		`{"amount":"1"}`, `{"amount":1.5}`, `{"amount":-1}`, `{"amount":1e30}`,
		`{"risk":4}`, `{"risk":"R9"}`, `{"evm":{"a":1},"tool":"x"}`, `{"state":"s","tool":"x"}`,
		`{"Tool":"x"}`, `{"prompt":"true"}`, `{"tool":["x"]}`, `{"":""}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := canon.Parse([]byte(text))
		if err != nil {
			return
		}
		if call := new(Call); call.decodePlain(doc.Value()) {
			var general Event
			if err := json.Unmarshal(doc.Value(), &general, strictly()); err != nil || !reflect.DeepEqual(general, Event{Call: call}) {
				t.Fatalf("short: %+v\ngeneral: %+v, %v", call, general.Call, err)
			}
		}
	})
}
