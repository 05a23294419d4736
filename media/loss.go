package media

import (
	"sync/atomic"

	"github.com/pion/interceptor"
	"github.com/pion/rtcp"
)

const (
	// Loss is in percent. Below notableLoss, the client's concealment does well
	// enough; above worstLoss, more redundancy only takes bits from the speech.
	notableLoss, worstLoss = 2, 25
	// cleanReports in a row, with sound sent between them, end the redundancy.
	cleanReports = 5
)

// lossWatch follows the loss that a client reports for our sound.
type lossWatch struct {
	expected atomic.Int32

	// Owned by the caller of note.
	highest uint32
	clean   int
}

func (w *lossWatch) percent() int { return int(w.expected.Load()) }

func (w *lossWatch) note(packet rtcp.Packet, ssrc uint32) {
	var blocks []rtcp.ReceptionReport
	switch report := packet.(type) {
	case *rtcp.ReceiverReport:
		blocks = report.Reports
	case *rtcp.SenderReport: // a client that is sending puts them here
		blocks = report.Reports
	}
	for _, block := range blocks {
		if block.SSRC != ssrc || block.LastSequenceNumber == w.highest {
			continue // a report on a silence says nothing about the link
		}
		w.highest = block.LastSequenceNumber
		if loss := int32(block.FractionLost) * 100 / 256; loss >= notableLoss {
			w.clean = 0
			w.expected.Store(min(loss, worstLoss))
		} else if w.clean++; w.clean >= cleanReports {
			w.expected.Store(0)
		}
	}
}

// rtcpSource is a pion sender or receiver.
type rtcpSource interface {
	Read(b []byte) (int, interceptor.Attributes, error)
}

// readRTCP passes on a source's reports until it closes.
func readRTCP(source rtcpSource, each func(rtcp.Packet)) {
	buffer := make([]byte, largestPacket)
	for {
		n, _, err := source.Read(buffer)
		if err != nil {
			return
		}
		packets, _ := rtcp.Unmarshal(buffer[:n]) // a malformed report is skipped
		for _, packet := range packets {
			each(packet)
		}
	}
}
