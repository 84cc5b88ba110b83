package sandbox

import (
	"net/http"

	"sluice/providers/sandbox/internal/azure"
)

// Where an AKS cluster is seeded unless it says otherwise.
const (
	AzureSubscription  = azure.DefaultSubscription
	AzureResourceGroup = azure.DefaultResourceGroup
	AzureLocation      = azure.DefaultLocation
)

type (
	// AKSConsole reads and changes AKS behind the API's back.
	AKSConsole = azure.Console
	// AKSCluster describes a cluster to seed.
	AKSCluster = azure.Cluster
	// AKSPool describes an agent pool to seed.
	AKSPool = azure.Pool
	// AKSSize is a pool's node count and its autoscaler's bounds.
	AKSSize = azure.Size
	// AKSUpgradeSettings says how a pool's nodes are replaced.
	AKSUpgradeSettings = azure.UpgradeSettings
	// AKSClusterState is a snapshot of a cluster.
	AKSClusterState = azure.ClusterState
	// AKSPoolState is a snapshot of an agent pool.
	AKSPoolState = azure.PoolState
)

// AKS returns the console of the simulated AKS.
func (s *Sandbox) AKS() AKSConsole { return s.azure.Console() }

func aksRoutes(mux *http.ServeMux, aks AKSConsole) {
	cluster, _ := consoleRoutes(mux, "aks", "pools", aks, aks.AddPool, aks.DeletePool)
	healthRoutes(mux, cluster, aks)
	mux.Handle("POST /_sandbox/aks/images", publish(aks.PublishImage))
	mux.Handle("POST"+cluster+"/power", act(func(r *http.Request, in struct{ On bool }) error { return aks.Power(clusterOf(r), in.On) }))
}
