package assets_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fletchio/fletch"
	"github.com/fletchio/fletch/assets"
)

func Example() {
	ctx := context.Background()
	eng, err := fletch.New()
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()

	type Order struct{ ID int64 }
	store, key := assets.Parquet(eng, "mem://lake"), []string{"sales", "orders"}
	days := []assets.Partition{{{Key: "2024-01-01"}}, {{Key: "2024-01-02"}}}
	stored, err := assets.Write(ctx, store, assets.Asset{Key: key, Partition: days[0]}, []Order{{1}, {2}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stored.URI)

	const allowMissing = true
	fmt.Println(assets.ReadPartitions[[]Order](ctx, store, key, days, allowMissing))
	// Output:
	// mem://lake/sales/orders/2024-01-01.parquet
	// map[2024-01-01:[{1} {2}]] <nil>
}
