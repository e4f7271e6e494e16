package cow

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestForksBehaveLikeCopiesOfASlice(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	arrays, models := []*Array[int]{{}}, [][]int{nil}
	for range 50 {
		from := r.IntN(len(arrays))
		array, model := arrays[from].Fork(), slices.Clone(models[from])
		for range r.IntN(200) {
			value := r.Int()
			switch choice := r.IntN(100); {
			case choice == 0:
				model = model[:r.IntN(len(model)+1)]
				array.Truncate(len(model))
			case choice < 20 && len(model) > 0:
				i := r.IntN(len(model))
				model[i], *array.Edit(i) = value, value
			default:
				model = append(model, value)
				array.Append(value)
			}
		}
		arrays, models = append(arrays, &array), append(models, model)
	}
	for n, array := range arrays {
		var got []int
		for i := range array.Len() {
			got = append(got, *array.At(i))
		}
		if !slices.Equal(got, models[n]) {
			t.Errorf("array %d has %v, want %v", n, got, models[n])
		}
	}
}
