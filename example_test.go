package chit_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/chit/chit"
)

func ExampleVerify() {
	receipt, _ := os.ReadFile("spec/examples/receipt.json")
	result, err := chit.Verify(receipt, chit.Options{})
	if err != nil {
		log.Fatal(err) // anything short of verified
	}
	fmt.Println(result.Status, result.Type, "by", result.SignerID)
	// Output: verified receipt by a6c30263-4963-810e-a13f-950651f37e4e
}

// Anyone can make a key and sign with it, so say whose signature you need.
func ExampleVerify_signer() {
	receipt, _ := os.ReadFile("spec/examples/receipt.json")
	result, _ := chit.Verify(receipt, chit.Options{Signer: "bc40d414-a635-8cee-978a-d9b87711a5c9"})
	fmt.Println(result.Status, result.Errors[0].Code)
	// Output: invalid wrong_signer
}

// The last of these receipts was signed after a change of keys, which only the
// agent's identity file can show.
func ExampleVerifier_Paths() {
	identity, _ := os.ReadFile("spec/examples/agent.md")
	for _, options := range []chit.Options{{}, {Identities: [][]byte{identity}}} {
		v, err := chit.NewVerifier(options)
		if err != nil {
			log.Fatal(err)
		}
		for r := range v.Paths("spec/examples/receipts.jsonl") {
			fmt.Printf("%s:%d %s\n", filepath.Base(r.Source), r.Line, r.Status)
		}
	}
	// Output:
	// receipts.jsonl:1 verified
	// receipts.jsonl:2 verified
	// receipts.jsonl:3 unproven
	// receipts.jsonl:1 verified
	// receipts.jsonl:2 verified
	// receipts.jsonl:3 verified
}

// Any fs.FS will do: files that a web page was handed, an archive, or embedded ones.
func ExampleVerifier_FS() {
	receipt, _ := os.ReadFile("spec/examples/receipt.json")
	files := fstest.MapFS{
		"good.json":   {Data: receipt},
		"cut.json":    {Data: receipt[:100]},
		"READ ME.txt": {Data: []byte("This is no artifact.")},
	}
	v, err := chit.NewVerifier(chit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for r := range v.FS(files) {
		fmt.Println(r.Source, r.Status)
	}
	fmt.Println(v.Skipped(), "skipped")
	// Output:
	// cut.json invalid
	// good.json verified
	// 1 skipped
}
