package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// expressions give an instruction's result from its sources A, B and C. Their keys leave out the
// type, and ftz, which the stand-in sets for all arithmetic. src/instructions.h has the functions.
var expressions = map[string]string{
	"mov": "A", "cvta.to.global": "A", "selp": "C ? A : B",
	"add": "A + B", "sub": "A - B", "neg": "-A", "mul": "A * B", "mul.lo": "A * B", "mad.lo": "A * B + C",
	"mul.wide": "wide(A) * B", "mul.hi": "wide(A) * B >> 32", "div": "A / B", "rem": "A % B",
	"min": "least(A, B)", "max": "greatest(A, B)", "abs": "fabsf(A)",
	"and": "A & B", "or": "A | B", "xor": "A ^ B", "not": "complement(A)", "shl": "shiftLeft(A, B)", "shr": "shiftRight(A, B)",
	"popc": "__builtin_popcount(A)", "brev": "reversed(A)", "bfind.shiftamt": "A ? __builtin_clz(A) : -1",
	"prmt": "permuted(A, B, C)", "bfi": "inserted(A, B, C, D)",
	"fma.rn": "fmaf(A, B, C)", "fma.rm": "fmaDown(A, B, C)",
	"sub.rn": "A - B", "mul.rn": "A * B", "div.rn": "A / B", "sqrt.rn": "sqrtf(A)",
	"div.full": "approximate(f64(A) / B)", "rcp.approx": "approximate(1.0 / A)", "ex2.approx": "approximate(exp2(f64(A)))",
	"sqrt.approx": "approximate(sqrt(f64(A)))", "rsqrt.approx": "approximate(1 / sqrt(f64(A)))",
	"setp.eq": "A == B", "setp.ne": "A < B || A > B", "setp.lt": "A < B", "setp.le": "A <= B", "setp.gt": "A > B", "setp.ge": "A >= B",
	"setp.neu": "A != B", "setp.ltu": "!(A >= B)", "setp.leu": "!(A > B)", "setp.gtu": "!(A <= B)", "setp.geu": "!(A < B)",
	"cvt": "A", "cvt.rn": "A", "cvt.sat": "least(greatest(A, 0.f), 1.f)", "cvt.rni": "saturated(rintf(A))", "cvt.rzi": "saturated(A)",
	"shfl.sync.idx": "shuffle(LINE, A, B, C, D)", "shfl.sync.bfly": "shuffle(LINE, A, threadIdx.x ^ B, C, D)",
	"vote.sync.ballot": "ballot(LINE, A, B)",
}

// effects are the instructions without a result. Fibers switch only where they synchronise, so a fence does nothing.
var effects = map[string]string{
	"ret": "return;", "bra": "goto A;", "bra.uni": "goto A;", "membar.gl": ";",
	"bar.sync": "synchronize(Stop::barrier, LINE, ~0u, 0);", "bar.warp.sync": "synchronize(Stop::exchange, LINE, A, 0);",
}

var (
	typeName    = regexp.MustCompile(`^([usbf](16|32|64)|u8|pred)$`)
	operandText = regexp.MustCompile(`\{[^}]*\}|[^,\s]+`)
	placeholder = regexp.MustCompile(`\b([A-D]|LINE)\b`)
	special     = strings.NewReplacer("%tid", "threadIdx", "%ntid", "blockDim", "%ctaid", "blockIdx", "%nctaid", "gridDim", "%", "_", "$", "")
	errUnknown  = errors.New("unknown instruction")
)

// instruction returns C++ statements. line tells one barrier or shuffle from another.
func instruction(opcode, operandList string, line int) (string, error) {
	var words, types []string
	for word := range strings.SplitSeq(opcode, ".") {
		if typeName.MatchString(word) {
			types = append(types, word)
		} else if word != "ftz" {
			words = append(words, word)
		}
	}
	name, operands := strings.Join(words, "."), operandText.FindAllString(operandList, -1)
	fill := func(template string, sources []string, sourceType string) string {
		return placeholder.ReplaceAllStringFunc(template, func(letter string) string {
			if letter == "LINE" {
				return strconv.Itoa(line)
			}
			return read(sources[letter[0]-'A'], sourceType)
		})
	}
	if effect, ok := effects[name]; ok {
		return fill(effect, operands, ""), nil
	}
	if len(types) == 0 || len(operands) < 2 {
		return "", errUnknown
	}
	resultType, sourceType := types[0], types[len(types)-1]
	switch {
	case words[0] == "ld" || words[0] == "st" || words[0] == "atom":
		return access(words, sourceType, operands)
	case opcode == "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32":
		list := func(i int) string { return special.Replace(operands[i]) }
		return unpack(operands[0], "f32", fmt.Sprintf("multiplyAdd16x8x8(%d, %s, %s, %s)", line, list(1), list(2), list(3))), nil
	case opcode == "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32":
		sources := special.Replace(strings.Join(operands[1:], ", "))
		return unpack(operands[0], "f32", fmt.Sprintf("multiplyAddHalves16x8x8(%d, %s)", line, sources)), nil
	case opcode == "cvt.rn.f16.f32":
		return write(operands[0], "u16", fmt.Sprintf("toHalf(%s)", read(operands[1], "f32"))), nil
	case opcode == "mov.b32" && operands[1][0] == '{':
		return write(operands[0], "u32", fmt.Sprintf("as<u32>(Vector<u16, 2>%s)", special.Replace(operands[1]))), nil
	case opcode == "mov.b64" && operands[0][0] == '{':
		return unpack(operands[0], "u32", fmt.Sprintf("as<Vector<u32, 2>>(%s)", read(operands[1], "u64"))), nil
	case opcode == "mov.b64" && operands[1][0] == '{':
		return write(operands[0], "u64", fmt.Sprintf("as<u64>(Vector<u32, 2>%s)", special.Replace(operands[1]))), nil
	case name == "mul.wide":
		resultType = resultType[:1] + "64"
	case words[0] == "setp":
		resultType = "pred"
	}
	expression, ok := expressions[name]
	if !ok {
		return "", errUnknown
	}
	// A shuffle also says whether its lane was in range, which shuffle requires.
	result, inRange, both := strings.Cut(operands[0], "|")
	code := write(result, resultType, fill(expression, operands[1:], sourceType))
	if both {
		code += write(inRange, "pred", "true")
	}
	return code, nil
}

// access is a load, a store or an atomic sum.
func access(words []string, valueType string, operands []string) (string, error) {
	address, value, whole := operands[1], operands[0], valueType
	if words[0] == "st" {
		address, value = value, address
	}
	if last := words[len(words)-1]; last == "v2" || last == "v4" {
		whole = fmt.Sprintf("Vector<%s, %s>", valueType, last[1:])
	}
	place := fmt.Sprintf("global<%s>(%s)", whole, special.Replace(strings.Trim(address, "[]")))
	if slices.Contains(words, "shared") {
		place = "shared" + strings.Replace(strings.TrimPrefix(place, "global"), "(", "(sharedArrays, ", 1)
	}
	switch {
	case words[0] == "ld" && whole == valueType:
		return write(value, valueType, place), nil
	case words[0] == "ld":
		return unpack(value, valueType, place), nil
	case words[0] == "st":
		values := elements(value)
		for i, v := range values {
			values[i] = read(v, valueType)
		}
		return fmt.Sprintf("%s = {%s};", place, strings.Join(values, ", ")), nil
	case slices.Contains(words, "add"):
		return write(value, valueType, fmt.Sprintf("fetchAdd(%s, %s)", place, read(operands[2], valueType))), nil
	}
	return "", errUnknown
}

func elements(vector string) []string {
	return strings.FieldsFunc(vector, func(r rune) bool { return strings.ContainsRune("{, }", r) })
}

// unpack writes a Vector to a list of registers.
func unpack(registers, valueType, vector string) string {
	code := fmt.Sprintf("{ auto vector = %s; ", vector)
	for i, register := range elements(registers) {
		code += write(register, valueType, fmt.Sprintf("vector.of[%d]", i))
	}
	return code + " }"
}

// read gives an operand as that type. Between integers and floats, bits are kept.
func read(operand, asType string) string {
	value, isFloat := special.Replace(operand), strings.HasPrefix(operand, "%f")
	if bits, ok := strings.CutPrefix(operand, "0f"); ok {
		value, isFloat = "as<f32>(0x"+bits+"u)", true
	}
	switch {
	case asType == "" || strings.HasPrefix(operand, "%p") || isFloat && asType[0] == 'f':
		return value
	case isFloat || asType[0] == 'f':
		return fmt.Sprintf("as<%s>(%s)", asType, value)
	}
	return fmt.Sprintf("%s(%s)", asType, value)
}

// write stores a value of that type. A wider register extends it by the type's sign.
func write(register, valueType, value string) string {
	name := special.Replace(register)
	if strings.HasPrefix(register, "%f") != (valueType[0] == 'f') {
		return fmt.Sprintf("%s = as<decltype(%[1]s)>(%s(%s));", name, valueType, value)
	}
	return fmt.Sprintf("%s = %s(%s);", name, valueType, value)
}
