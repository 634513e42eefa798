package redact

import (
	"strings"
	"sync"
)

// A keyShape is how an issuer's keys look.
type keyShape struct {
	prefix string // one that ends in a slash is part of an address, and stays
	body   class
	least  int // bytes after the prefix
	label  label
}

// providers lists the shapes, with the prefixes that share one apart by spaces.
var providers = [...]keyShape{
	{"AKIA ASIA ABIA ACCA", upper | digit, 16, awsKey},
	{"ABSK", alnum | base64ed, 100, awsKey},
	{"bedrock-api-key-", alnum | base64ed, 40, awsKey},
	{"AIza", urlSafe, 35, apiKey},
	{"AQ.", urlSafe, 40, apiKey},
	{"GOCSPX-", urlSafe, 24, apiKey},
	{"ya29.", urlSafe | dot, 30, apiKey},
	{"1//0", urlSafe, 40, apiKey},
	{"AGE-SECRET-KEY-", upper | digit | joiner, 50, privateKey},
	{"PRIVATE+KEY+", urlSafe | dot | base64ed, 55, privateKey},
	{"nsec1", lower | digit, 58, privateKey},
	{"xprv yprv zprv tprv", alnum, 100, privateKey},
	{"chit-signer-", upper | digit, 26, apiKey},
	{"ghp_ gho_ ghu_ ghs_ ghr_ hf_ api_org_ r8_", alnum, 30, apiKey},
	{"github_pat_", urlSafe, 30, apiKey},
	{"glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941", urlSafe | dot, 20, apiKey},
	{"sk-ant- sk-proj-", urlSafe, 16, apiKey},
	{"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ sm_aat_ sm_pat_ sm_sat_", alnum, 16, apiKey},
	{"whsec_ glc_", alnum | base64ed, 24, apiKey},
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xoxc- xapp- xoxe.xox", urlSafe, 20, apiKey},
	{"gsk_ pplx- xai- lin_api_ ntn_ dp.pt. dp.st. dp.sa. dp.ct. CLOJARS_ EZAK EZTK AKCp cmVmdGtu", alnum, 40, apiKey},
	{"rdme_", alnum, 40, apiKey},
	{"npm_ pnu_ p8e- ico- tvly-", alnum, 32, apiKey},
	{"LTAI", alnum, 20, apiKey},
	{"dapi shpat_ shpss_ shpca_ shppa_ pul- rubygems_ sntryu_ shippo_live_ shippo_test_ sbp_", hex, 32, apiKey},
	{"s-s4t2ud- s-s4t2af-", hex, 32, apiKey},
	{"dop_v1_ doo_v1_ dor_v1_", hex, 64, apiKey},
	{"PMAK- v1.0-", hex | joiner, 59, apiKey},
	{"FLWSECK- FLWSECK_TEST-", urlSafe, 12, apiKey},
	{"dckr_pat_ sq0atp- sq0csp- sb_secret_ tskey-", urlSafe, 22, apiKey},
	{"glsa_ sgp_ fo1_ fio-u- tk-us- HRKU- xkeysib- duffel_live_ duffel_test_ sha256~ nvapi- lsv2_", urlSafe, 36, apiKey},
	{"pcsk_ figd_ nfp_", urlSafe, 36, apiKey},
	{"pscale_tkn_ pscale_pw_ pscale_oauth_", urlSafe | dot, 32, apiKey},
	{"hvs. hvr.", urlSafe, 24, apiKey},
	{"pypi-AgE hvb. atlasv1.", urlSafe, 50, apiKey},
	{"SG. dt0c01. pat. sat.", urlSafe | dot, 60, apiKey},
	{"EAAM EAAC EAAB EAAG", alnum, 100, apiKey},
	{"ATATT3 ops_eyJ sntrys_ fm1a_ fm1r_ fm2_ eyJrIjoi eyJhdXRocyI6", urlSafe | base64ed, 40, apiKey},
	{"hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", alnum | base64ed, 40, apiKey},
	{"discord.com/api/webhooks/ discordapp.com/api/webhooks/", urlSafe | base64ed, 60, apiKey},
	{"IncomingWebhook/", urlSafe | base64ed, 60, apiKey},
	{"alchemy.com/v2/ alchemyapi.io/v2/", urlSafe, 20, apiKey},
	{"infura.io/v3/ infura.io/ws/v3/ quiknode.pro/", hex, 32, apiKey},
}

// keyShapes has a shape for each prefix, indexed by its first byte.
var keyShapes = sync.OnceValue(func() *[128][]keyShape {
	var index [128][]keyShape
	for _, shape := range providers {
		for prefix := range strings.FieldsSeq(shape.prefix) {
			shape.prefix = prefix
			index[prefix[0]] = append(index[prefix[0]], shape)
		}
	}
	return &index
})
