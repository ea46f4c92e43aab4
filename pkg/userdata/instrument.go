package userdata

import (
	"strconv"
	"text/template/parse"

	"github.com/samber/lo"
)

// text/template cannot be stopped from outside, and an empty loop calls nothing of ours. So the tree is rewritten
// to call these hooks wherever it can repeat or print. The checker keeps users from naming them.
const (
	hookStep  = "_step"
	hookEach  = "_each"
	hookEnter = "_enter"
	hookLeave = "_leave"
	hookPrint = "_print"
	hookText  = "_text"
)

func instrument(tree *parse.Tree) {
	root, steps := tree.Root, weigh(tree.Root)
	instrumentList(root)
	root.Nodes = append([]parse.Node{action(root.Pos, hookEnter), stepAction(root.Pos, steps)}, root.Nodes...)
	root.Nodes = append(root.Nodes, action(root.Pos, hookLeave))
}

func instrumentList(list *parse.ListNode) {
	if list == nil {
		return
	}
	for i, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			list.Nodes[i] = action(n.Pos, hookText, &parse.StringNode{NodeType: parse.NodeString, Pos: n.Pos, Quoted: `""`, Text: string(n.Text)})
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 {
				n.Pipe.Cmds = append(n.Pipe.Cmds, command(n.Pos, hookPrint))
			}
		case *parse.RangeNode:
			steps := weigh(n.List)
			instrumentList(n.List)
			instrumentList(n.ElseList)
			n.Pipe.Cmds = append(n.Pipe.Cmds, command(n.Pos, hookEach))
			n.List.Nodes = append([]parse.Node{stepAction(n.Pos, steps)}, n.List.Nodes...)
		case *parse.IfNode, *parse.WithNode:
			instrumentList(branchOf(n).List)
			instrumentList(branchOf(n).ElseList)
		}
	}
}

// weigh returns the most steps that one pass through a node can take. Loops within it pay for their own passes.
func weigh(node parse.Node) int {
	steps := 0
	switch n := node.(type) {
	case *parse.FieldNode:
		steps = weighPath(n.Ident)
	case *parse.VariableNode:
		steps = weighPath(n.Ident)
	case *parse.ChainNode:
		steps = weighPath(n.Field)
	case *parse.CommandNode, *parse.ActionNode:
	default:
		steps = 1
	}
	for _, child := range children(node) {
		steps += weigh(child)
	}
	return steps
}

// weighPath allows for each name in a long path being a look-up.
func weighPath(names []string) int {
	return 1 + lo.SumBy(names, func(name string) int { return 1 + len(name) })/16
}

func stepAction(at parse.Pos, steps int) parse.Node {
	return action(at, hookStep, &parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(steps), Text: strconv.Itoa(steps)})
}

func action(at parse.Pos, hook string, args ...parse.Node) parse.Node {
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{command(at, hook, args...)}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipe}
}

func command(at parse.Pos, hook string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: append([]parse.Node{parse.NewIdentifier(hook).SetPos(at)}, args...)}
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch n := node.(type) {
	case *parse.IfNode:
		return &n.BranchNode
	case *parse.RangeNode:
		return &n.BranchNode
	case *parse.WithNode:
		return &n.BranchNode
	}
	return nil
}

func children(node parse.Node) []parse.Node {
	if branch := branchOf(node); branch != nil {
		if branch.ElseList == nil {
			return []parse.Node{branch.Pipe, branch.List}
		}
		return []parse.Node{branch.Pipe, branch.List, branch.ElseList}
	}
	switch n := node.(type) {
	case *parse.ListNode:
		return n.Nodes
	case *parse.ActionNode:
		return []parse.Node{n.Pipe}
	case *parse.TemplateNode:
		if n.Pipe != nil {
			return []parse.Node{n.Pipe}
		}
	case *parse.PipeNode:
		nodes := make([]parse.Node, 0, len(n.Decl)+len(n.Cmds))
		for _, variable := range n.Decl {
			nodes = append(nodes, variable)
		}
		for _, command := range n.Cmds {
			nodes = append(nodes, command)
		}
		return nodes
	case *parse.CommandNode:
		return n.Args
	case *parse.ChainNode:
		return []parse.Node{n.Node}
	}
	return nil
}
