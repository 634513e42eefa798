package check

// ReadIdentity is identity.Parse for a file inside the artifact that c checks. Package identity sets it,
// as it registers its kinds, so that the file's signatures join c's batch with no Run in that package's API.
var ReadIdentity func(c *Run, text []byte) (*History, error)
