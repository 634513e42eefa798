package check

// DeploymentModes are the values of Options.Mode. Each admits the reasons for deletion of those before it.
var DeploymentModes = []string{"sovereign", "mediated", "enterprise"}
