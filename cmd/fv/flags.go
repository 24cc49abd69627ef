package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fishervec/fishervec/fv"
)

// These two fail only for a flag that does not exist, which any test shows.

func completeWith(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func requireFlags(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag))
	}
}

// refuseLostValues refuses a flag's value that would be passed over: one that a
// later value replaces, or an empty one, which stands for a flag not given.
func refuseLostValues(command *cobra.Command, commandLine []string) error {
	if command.DisableFlagParsing {
		return nil
	}
	flags, seen := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]bool{}
	flags.AddFlagSet(command.Flags())
	return flags.ParseAll(commandLine, func(flag *pflag.Flag, value string) error {
		_, isList := flag.Value.(pflag.SliceValue)
		switch {
		case value == "" && !strings.HasSuffix(flag.Name, "split"): // An empty split is every image.
			return fmt.Errorf("--%s is empty", flag.Name)
		case flag.Name == "device" && value == string(fv.CPU) && seen["plan"]:
			// The Slurm script, as released, adds this to the user's flags to plan on a node with no GPU.
		case seen[flag.Name] && !isList && flag.NoOptDefVal == "":
			return fmt.Errorf("--%s takes one value, and is given more than once", flag.Name)
		}
		seen[flag.Name] = true
		return nil
	})
}

// refuseWithout refuses flags that would do nothing without another.
func refuseWithout(command *cobra.Command, needed string, flags ...string) error {
	given := func(name string) bool {
		flag := command.Flag(name)
		return flag.Changed && (flag.NoOptDefVal == "" || flag.Value.String() != "false")
	}
	for _, flag := range flags {
		if given(flag) && !given(needed) {
			return usageError{fmt.Errorf("--%s needs --%s", flag, needed)}
		}
	}
	return nil
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

// choiceFlag adds one. Its default is what value holds.
func choiceFlag[T ~string](command *cobra.Command, value *T, name, usage string, allowed ...string) {
	command.Flags().Var(choice[T]{value, allowed}, name, usage)
	completeWith(command, name, allowed...)
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return errors.New("want one of " + strings.Join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}

// byteSize is a flag such as 512M or 1.5GiB. Its units are powers of 1024, as Slurm's are.
type byteSize int64

func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }
func (b *byteSize) Type() string   { return "size" }

func (b *byteSize) Set(text string) error {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	for i, unit := range []string{"K", "M", "G", "T"} {
		number, found := strings.CutSuffix(text, unit)
		if n, err := strconv.ParseFloat(strings.TrimSpace(number), 64); found && err == nil && n > 0 && n < 1e6 {
			*b = byteSize(n * float64(int64(1)<<(10*(i+1))))
			return nil
		}
	}
	return errors.New("want a number and K, M, G or T, such as 4G")
}

// sizeRange is the flag LEAST,MOST. Its zero value is not set.
type sizeRange [2]float64

func (r *sizeRange) Type() string { return "LEAST,MOST" }

func (r *sizeRange) String() string {
	if *r == (sizeRange{}) {
		return ""
	}
	return fmt.Sprintf("%g,%g", r[0], r[1])
}

func (r *sizeRange) Set(text string) error {
	first, second, _ := strings.Cut(text, ",")
	least, leastErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	most, mostErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if leastErr != nil || mostErr != nil || least <= 0 {
		return errors.New("want two positive numbers, such as 0.5,2")
	}
	*r = sizeRange{least, most}
	return nil
}

// shard is the flag I/N. Its zero value is not set.
type shard struct{ index, count int }

func (s *shard) Type() string { return "I/N" }

func (s *shard) String() string {
	if s.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.index, s.count)
}

func (s *shard) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.ParseInt(count, 10, 32)
	if indexErr != nil || countErr != nil || i < 0 || i >= int(n) {
		return errors.New("want I/N, with I from 0 to N-1")
	}
	*s = shard{i, int(n)}
	return nil
}
